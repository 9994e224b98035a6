import base64
import gzip
import json
import struct

import jsonschema
import pytest
from fastapi import FastAPI
from fastapi.routing import iter_route_contexts

from app.openapi import document
from app.settings import Settings
from app.web.main import create_app
from tests.corpus import accepted, check_outcome, outcome_of, sample
from tests.support import example, tensor
from tiling_core.request.registry import operator_names

REQUEST = example("DiagFlat")
BODY = json.dumps(REQUEST, indent=1)
DOCUMENT = document()


def conforms(value, schema):
    whole = {**schema, "components": DOCUMENT["components"]}
    jsonschema.Draft202012Validator(whole).validate(value)
    return True


def model(name):
    return {"$ref": f"#/components/schemas/{name}"}


def problem(response, status, code):
    assert (response.status_code, response.headers["content-type"]) == (
        status,
        "application/problem+json",
    )
    answer = response.json()
    assert status == 405 or str(status) in DOCUMENT["paths"]["/tiling/Add"]["post"]["responses"]
    assert conforms(answer, model("Problem"))
    assert (answer["status"], answer["code"]) == (status, code)
    return answer["errors"][0]


def test_every_vector_holds_over_http(http):
    for case in sample():
        response = http.post(f"/tiling/{case['op']}", json=case["request"])
        assert response.status_code == (422 if "errors" in response.json() else 200), case["id"]
        check_outcome(case, response.json())


@pytest.mark.parametrize("name", operator_names())
def test_each_operator_has_its_own_entry_whose_examples_work(http, name):
    entry = DOCUMENT["paths"][f"/tiling/{name}"]["post"]["requestBody"]["content"][
        "application/json"
    ]
    detail = http.get(f"/ops/{name}").json()
    jsonschema.Draft202012Validator.check_schema(entry["schema"])
    assert conforms(detail, model("OperatorDetail"))
    assert detail["examples"] == [sample["value"] for sample in entry["examples"].values()]
    for request in detail["examples"]:
        assert conforms(request, entry["schema"])
        assert conforms(http.post(f"/tiling/{name}", json=request).json(), model("Tiling"))
        assert conforms(http.post(f"/explain/{name}", json=request).json(), model("Explanation"))
    with pytest.raises(jsonschema.ValidationError):
        conforms(request | {"attrs": {"no_such_attr": 1}}, entry["schema"])


def test_accepted_vectors_fit_their_operators_schema():
    for case in accepted(sample())[::4]:
        body = DOCUMENT["paths"][f"/tiling/{case['op']}"]["post"]["requestBody"]
        assert conforms(case["request"], body["content"]["application/json"]["schema"])


@pytest.mark.parametrize(
    ("path", "answer"),
    [
        ("/decode/{op}", "Decoding"),
        ("/compat/do_op_tiling", "RunInfo"),
        ("/explain/{op}", "Explanation"),
    ],
)
def test_the_other_examples_work(http, path, answer):
    for shown in DOCUMENT["paths"][path]["post"]["requestBody"]["content"]["application/json"][
        "examples"
    ].values():
        op = shown.get("x-op")
        assert conforms(http.post(path.format(op=op), json=shown["value"]).json(), model(answer))


def test_every_documented_path_is_a_route_of_the_fastapi_application():
    app = create_app(Settings())
    routes = [route for route in iter_route_contexts(app.routes) if route.include_in_schema]
    assert isinstance(app, FastAPI)
    assert app.openapi() == DOCUMENT
    assert {route.path for route in routes} == document(each_operator=False)["paths"].keys()
    untyped = [route.path for route in routes if route.response_model is None]
    assert sorted(untyped) == ["/batch", "/metrics"]


def test_the_released_operation_ids_stay():
    ids = [op["operationId"] for path in DOCUMENT["paths"].values() for op in path.values()]
    released = "tile tileAdd explain decode batch doOpTiling listOps getOp listPlatforms"
    released += " getPlatform getVersion getHealth getMetrics"
    assert set(released.split()) <= set(ids)
    assert len(set(ids)) == len(ids)


@pytest.mark.parametrize(
    "path", ["/", "/healthz", "/ops/Add", "/platforms", "/version", "/docs", "/docs/start.js"]
)
def test_head_works_wherever_get_does(http, path):
    got, head = http.get(path), http.head(path)
    assert (head.status_code, head.content) == (got.status_code, b"")
    assert head.headers["content-length"] == got.headers["content-length"]


@pytest.mark.parametrize(
    ("path", "accept", "media_type"),
    [
        ("/tiling/DiagFlat", "application/octet-stream", "application/octet-stream"),
        ("/tiling/DiagFlat", "text/*", "text/plain"),
        ("/tiling/DiagFlat", "text/plain, application/json", "application/json"),
        ("/tiling/DiagFlat", "text/html, *; q=.2, */*; q=.2", "application/json"),
        ("/tiling/DiagFlat", "text/html;q=nonsense", "application/json"),
        ("/tiling/DiagFlat?format=json", "text/plain", "application/json"),
        ("/explain/DiagFlat", "application/json;q=0.5, image/svg+xml", "image/svg+xml"),
        ("/explain/DiagFlat", "text/plain; charset=utf-8", "text/plain"),
    ],
)
def test_accept_chooses_the_format_where_the_query_does_not(http, path, accept, media_type):
    response = http.post(path, json=REQUEST, headers={"accept": accept})
    assert response.headers["content-type"].partition(";")[0] == media_type


CALL = {"platform": "910B1", "optype": "DiagFlat"}


@pytest.mark.parametrize(
    ("body", "pointer", "words"),
    [
        ([], "", "the JSON value is [], but must be an object"),
        ({"tiling_dat": "00"}, "/tiling_dat", "did you mean tiling_data?"),
        ({"tiling_data": 5}, "/tiling_data", "is 5, but must be a string or a list"),
        ({"tiling_data": [1, "x"]}, "/tiling_data/1", 'item 1 of tiling_data is "x", but must be'),
        ({"tiling_key": 1, "offset": -1}, "/offset", "is -1, but must be from 0 to 4294967295"),
        ({"tiling_key": 1, "encoding": "rot13"}, "/encoding", "base64"),
        ({"tiling_key": 1, "request": {"platform": 1}}, "/request/platform", "a part's name"),
        ({"platform": {"name": "910B1", "str": 1}}, "/platform/str", "use name, aiv_cores"),
        (CALL | {"platform": {"aiv_cores": 1}}, "/platform/name", 'needs "name"'),
        (CALL | {"optype": None}, "/optype", "is null, but must be a string"),
        (CALL | {"inputs": [None, [3]]}, "/inputs/1/0", "is 3, but must be an object"),
        (CALL | {"attrs": [{"value": 1}]}, "/attrs/0/name", 'needs "name"'),
    ],
    ids=range(12),
)
def test_pydantics_errors_name_the_place_the_value_and_the_rule(http, body, pointer, words):
    response = http.post("/compat/do_op_tiling" if "optype" in body else "/decode/Add", json=body)
    error = problem(response, 422, "invalid_request")
    assert (error["pointer"], len(response.json()["errors"])) == (pointer, 1)
    assert words in error["message"]


def test_the_toolkits_call_may_hold_more_than_is_read(http):
    x = {"shape": [100, 3], "dtype": "half", "ori_shape": [100, 3], "ori_format": "ND", "range": 7}
    attrs = [{"name": "diagonal", "value": 2, "dtype": 0, "more": {}}, None, {"name": "other"}]
    call = CALL | {"inputs": [x, None, [None]], "attrs": attrs, "deterministic": None}
    assert http.post("/compat/do_op_tiling", json=call).json()["tiling_key"] == 103


def test_formats(http):
    whole = http.post("/tiling/diag_flat", json=REQUEST).json()
    assert whole == outcome_of({"op": "DiagFlat", "request": REQUEST})
    data = base64.b64decode(whole["tiling_data"])
    assert whole.keys() - http.post(
        "/tiling/DiagFlat?decoded=false", json=REQUEST
    ).json().keys() == {"decoded"}
    raw = http.post(
        "/tiling/DiagFlat?format=bin", json=example("DiagFlat", outputs={"y": tensor("half")})
    )
    names = ("X-Tiling-Key", "X-Block-Dim", "X-Schedule-Mode", "X-Workspaces", "X-Tiling-Warnings")
    assert [raw.content, *map(raw.headers.get, names)] == [
        data,
        "103",
        "48",
        "1",
        "16778752",
        "output_differs",
    ]
    words = http.post("/tiling/DiagFlat?format=words", json=REQUEST).text
    assert words == " ".join(map(str, struct.unpack("<18q", data))) + " "
    assert (
        "static const DiagV2TilingData mine = {"
        in http.post("/tiling/DiagFlat?format=c&name=mine", json=REQUEST).text
    )
    assert (
        http.post("/explain/DiagFlat?format=svg", json=REQUEST).headers["content-type"]
        == "image/svg+xml"
    )
    assert "5 of 48 cores" in http.post("/explain/DiagFlat?format=text", json=REQUEST).text


def test_a_schedule_has_no_launch_headers(http):
    raw = http.post("/tiling/FlashAttnMetadata?format=bin", json=example("FlashAttnMetadata"))
    assert (len(raw.content), raw.headers.get("X-Tiling-Key")) == (4 * 1744, None)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("content_type", ["application/x-www-form-urlencoded", "text/plain"])
def test_a_body_is_json_whatever_its_type_and_encoding(http, encoding, content_type):
    body = BODY.replace("\n", "\r\n").encode(encoding)
    response = http.post("/tiling/DiagFlat", content=body, headers={"content-type": content_type})
    assert response.json()["tiling_key"] == 103


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (b"", "the body is empty"),
        (b'{\n "platform": "910B1",\n}', "comma before"),
        (b"{'platform': 1}", "line 1, column 2"),
        (b'{"platform": "910B1", "attrs": {\n"NaN": NaN}}', "line 2, column 8: NaN is not JSON"),
        (b'{\n"platform": "\xe9"}', "line 2, column 14: the text is not utf-8"),
        (b"{} {}", "use a batch"),
        (b"[" * 100_000, "nested too deeply"),
    ],
    ids=range(7),
)
def test_malformed_json_is_placed(http, body, words):
    assert (
        words
        in problem(http.post("/tiling/DiagFlat", content=body), 400, "malformed_json")["message"]
    )


@pytest.mark.parametrize(
    ("attrs", "words"),
    [
        ('{"value": 1, "value": 2}', "more than once"),
        ('{"value": 1e999}', "overflows float32"),
        ('{"value": %s}' % ("9" * 9000), "overflows float32"),
        ('{"value": "\\ud800"}', "lone surrogates"),
    ],
    ids=range(4),
)
def test_json_that_a_lax_parser_would_misread_is_refused(http, attrs, words):
    body = json.dumps(example("Muls", attrs="ATTRS")).replace('"ATTRS"', attrs)
    error = problem(http.post("/tiling/Muls", content=body), 422, "invalid_request")
    assert (error["pointer"], words in error["message"]) == ("/attrs/value", True)


@pytest.mark.parametrize(
    ("method", "path", "status", "code", "words"),
    [
        ("POST", "/tiling/DiagFlatt", 404, "unknown_op", "Did you mean DiagFlat"),
        ("GET", "/ops/aclnnDiagFlat", 404, "unknown_op", "Did you mean DiagFlat"),
        ("GET", "/platforms/910B9", 404, "unknown_platform", "did you mean"),
        ("GET", "/platforms/A2", 404, "unknown_platform", "Ascend910B1"),
        ("GET", "/platform", 404, "not_found", "/platforms"),
        ("GET", "/docs/..%2Fmain.py", 404, "not_found", "not a route"),
        ("GET", "/tiling/DiagFlat", 405, "method_not_allowed", "takes POST"),
        ("POST", "/ops", 405, "method_not_allowed", "takes GET or HEAD"),
        ("POST", "/tiling/DiagFlat?format=xml", 422, "invalid_request", "json, bin, words or c"),
        ("POST", "/tiling/DiagFlat?decode=0", 422, "invalid_request", "not a parameter"),
        ("POST", "/tiling/DiagFlat?decoded=maybe", 422, "invalid_request", "true or false"),
        ("POST", "/tiling/DiagFlat?format=c&format=bin", 422, "invalid_request", "two values"),
        ("POST", "/tiling/DiagFlat?name=x", 422, "invalid_request", "goes with format c"),
        (
            "POST",
            "/tiling/DiagFlat?format=c&name=x%0A%23error",
            422,
            "invalid_request",
            "identifier",
        ),
        ("GET", "/platforms?family=Ascend911", 422, "invalid_request", "Ascend910"),
        ("GET", "/platforms?arch=7", 422, "invalid_request", "3510"),
    ],
)
def test_every_error_is_a_problem_document(http, method, path, status, code, words):
    assert words in problem(http.request(method, path, content=BODY), status, code)["message"]


def test_an_unknown_platform_in_a_body_is_422(http):
    response = http.post("/tiling/DiagFlat", json=REQUEST | {"platform": "H100"})
    assert problem(response, 422, "unknown_platform")["pointer"] == "/platform"


def test_discovery(http):
    def names(query):
        return [part["name"] for part in http.get(f"/platforms?{query}").json()["platforms"]]

    assert conforms(http.get("/platforms").json(), model("PlatformList"))
    assert names("family=310p") == ["Ascend310P1", "Ascend310P3", "Ascend310P5", "Ascend310P7"]
    assert names("arch=3510&op=add") == names("family=Ascend950") != names("arch=3510")
    on_a2 = http.get("/platforms/910b3").json()["ops"]
    assert ("DiagFlat" in on_a2, "FlashAttn" in on_a2) == (True, False)
    assert [op["name"] for op in http.get("/ops").json()["ops"]] == operator_names()
    assert http.get("/version").json()["cann_version"] == "9.1.0"
    assert {http.get(path, follow_redirects=True).url.path for path in ("/", "/docs/")} == {"/docs"}
    members = http.get("/ops/FlashAttn").json()["structs"][0]["members"]
    scale = next(m for m in members if m["name"] == "baseTiling.flashAttnBaseParams.scaleValue")
    assert (scale["offset"], scale["type"]) == (56, "float")


@pytest.mark.parametrize(
    ("accepted_", "encoding"), [("gzip, br", "gzip"), ("identity", None), ("gzip;q=0", None)]
)
def test_answers_are_gzipped_for_clients_that_ask(http, accepted_, encoding):
    response = http.post("/tiling/DiagFlat", json=REQUEST, headers={"accept-encoding": accepted_})
    assert (response.headers.get("content-encoding"), response.json()["block_dim"]) == (
        encoding,
        48,
    )


def test_a_compressed_body_is_refused_as_such(http):
    response = http.post(
        "/batch", content=gzip.compress(b"{}"), headers={"content-encoding": "gzip"}
    )
    assert "Content-Encoding" in problem(response, 400, "malformed_json")["message"]
