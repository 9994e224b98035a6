"""A stand-in for the CANN toolkit's `do_op_tiling`, answered by ascend-tiling.

This file needs only the standard library and Python 3.8, so it can be copied to a toolkit host:

    import compat
    compat.install(verify=True)  # the toolkit tiles, and any difference from us is logged
    compat.install()             # we tile, and the toolkit takes whatever we cannot

With ASCEND_TILING_URL set (and ASCEND_TILING_TOKEN, if the service has tokens) it calls the
service; otherwise it tiles in process, which needs `tiling_core`. The chip and any core limits are
the toolkit's current ones, or ASCEND_TILING_PLATFORM where there is no toolkit.
"""

from __future__ import annotations

import functools
import http
import importlib
import ipaddress
import json
import logging
import math
import os
import queue
import re
import struct
import threading
import time
import urllib.error
import urllib.parse
import urllib.request
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

__all__ = ["do_op_tiling", "install", "stats"]

_LOG = logging.getLogger("ascend_tiling")

_RELEASE = "9.1.0"
_RELEASE_SPELLINGS = (_RELEASE, "9.1")
_DEFAULT_OPP_PATH = "/usr/local/Ascend/cann/opp"
# The toolkit has two compilers. Each module that calls do_op_tiling, with the package of its state.
_CALLERS = {
    "asc_op_compile_base.asc_op_compiler.get_op_tiling": "asc_op_compile_base",
    "asc_op_compile_base.adapter.get_op_tiling": "tbe",
    "tbe.tikcpp.get_op_tiling": "tbe",
}
_PACKAGES = ("asc_op_compile_base", "tbe")
_CORE_LIMITS = ("_op_aicore_num", "_op_vectorcore_num")
_EXTRA_PARAMS = (*_CORE_LIMITS, "deterministic", "deterministic_level")
_VIEW_FIELDS = ("is_view", "stride", "offset", "sub_format")
_SENT = (
    "shape", "ori_shape", "dtype", "format", "ori_format", "const_value", "const_value_null_desc",
    "is_null_output", *_VIEW_FIELDS, "name", "value", "value_null_desc",
)  # fmt: skip
_LAUNCH_TYPES = {
    "tiling_key": int, "block_dim": int, "workspaces": list, "schedule_mode": int,
    "local_memory_size": int, "tiling_cond": int, "aicpu_block_dim": int, "clear_atomic": bool,
}  # fmt: skip

# The codes that any call would get for now, and then those that hold whatever the operator is.
_OUTAGES = ("unreachable", "busy", "timeout", "unauthorized", "not_found", "method_not_allowed")
_OF_EVERY_OPERATOR = (*_OUTAGES, "other_release", "unknown_platform", "ambiguous_platform")
_RETRIED_STATUSES = (502, 503, 504)
_REST_SECONDS = 30

_OUTCOMES = ("served", "fell_back", "verified", "differed")
# Counted by thread, since a lock that is held while the compiler forks would hang the child.
_calls: Counter[tuple[int, str]] = Counter()
# The reasons for falling back that the log has, and when to try each failed address again.
_said: set[tuple[str, str]] = set()
_resting_until: dict[str, float] = {}


class _Patience(NamedTuple):
    """How long one try may take, and the wait before each further one."""

    seconds: float
    delays: tuple[float, ...]


_WITH_FALLBACK = _Patience(1.5, ())
_WITHOUT_FALLBACK = _Patience(60, (0.1, 0.3, 1.0, 3.0))


class _Call(NamedTuple):
    """The arguments of the toolkit's function."""

    optype: str
    compile_info: Any
    inputs: Any
    outputs: Any
    compile_info_hash: str | None = None
    timer: list[int] | None = None
    attrs: Any = None


class _Setup(NamedTuple):
    """`packages` may hold the toolkit's state, and `original` is its own function."""

    packages: tuple[str, ...] = _PACKAGES
    original: Any = None
    fallback: bool = False
    verify: bool = False


class _Tiling(NamedTuple):
    """Our answer to `request`. `members` are those that CANN writes, where they were asked for."""

    request: dict[str, Any]
    run_info: dict[str, Any]
    warnings: list[str]
    members: list[tuple[str, int, struct.Struct]]


class _RefusedError(Exception):
    def __init__(self, code: str, *messages: str) -> None:
        super().__init__(code, *messages)
        self.code, self.messages = code, messages


def do_op_tiling(
    optype: str,
    compile_info: Any,
    inputs: Any,
    outputs: Any,
    compile_info_hash: str | None = None,
    timer: list[int] | None = None,
    attrs: Any = None,
) -> dict[str, Any]:
    """Tile as the toolkit's function does, with `tiling_data` as bytes.

    A refusal is a RuntimeError that holds a tuple of dicts. A `timer` list gets three times in
    microseconds: before, in and after the tiling. `compile_info` is not needed.
    """
    call = _Call(optype, compile_info, inputs, outputs, compile_info_hash, timer, attrs)
    return _answer(_Setup(), call)


def install(fallback: bool = True, verify: bool = False) -> list[str]:
    """Make the toolkit's compilers call this module; give the names of the modules changed.

    With `fallback`, every call that ascend-tiling cannot answer, for any reason, goes to the
    toolkit's own function. With `verify`, both tile, the toolkit's result is the one returned, and
    a difference is logged as a warning.
    """
    changed = []
    for name, package in _CALLERS.items():
        module = _optional(name)
        if hasattr(module, "do_op_tiling"):
            current = module.do_op_tiling
            original = getattr(current, "_ascend_tiling_original", current)
            packages = (package, *_PACKAGES)
            module.do_op_tiling = _stand_in(_Setup(packages, original, fallback, verify))
            changed.append(name)
    if not changed:
        raise RuntimeError("the CANN toolkit cannot be imported; source its set_env.sh first")
    _said.clear()
    _resting_until.clear()
    return changed


def stats() -> dict[str, int]:
    """Count this process's calls by outcome: served, fell_back, verified or differed."""
    totals = dict.fromkeys(_OUTCOMES, 0)
    for (_, outcome), count in dict(_calls).items():
        totals[outcome] += count
    return totals


def _count(outcome: str) -> None:
    _calls[threading.get_ident(), outcome] += 1


def _stand_in(setup: _Setup) -> Callable[..., Any]:
    def stand_in(*args: Any, **kwargs: Any) -> Any:
        try:
            call = _Call(*args, **kwargs)
        except TypeError as error:
            if not setup.fallback:
                raise
            _note_fallback("", _RefusedError("other_release", f"unknown arguments: {error}"))
        else:
            return _answer(setup, call)
        return setup.original(*args, **kwargs)

    vars(stand_in)["_ascend_tiling_original"] = setup.original
    return stand_in


def _answer(setup: _Setup, call: _Call) -> dict[str, Any]:
    times = [time.perf_counter()]
    outcome = _attempt(setup, call, times)
    if isinstance(outcome, _RefusedError) and setup.fallback:
        _note_fallback(str(call.optype), outcome)
        run_info: dict[str, Any] = setup.original(*call)
        return run_info
    if isinstance(outcome, _Tiling) and setup.verify:
        return _verified(setup, call, outcome)
    if isinstance(call.timer, list):
        times += [time.perf_counter()] * (4 - len(times))
        call.timer.extend(round(1e6 * (times[n + 1] - times[n])) for n in range(3))
    if isinstance(outcome, _RefusedError):
        causes = [*outcome.messages, f"ascend-tiling cannot tile {call.optype}: {outcome.code}"]
        fields = {"type": 1, "errCode": "E90003", "code": outcome.code}
        raise RuntimeError(tuple({**fields, "detailed_cause": cause} for cause in causes))
    for warning in outcome.warnings:
        _LOG.warning("%s: %s", call.optype, warning)
    _count("served")
    return outcome.run_info


def _attempt(setup: _Setup, call: _Call, times: list[float]) -> _Tiling | _RefusedError:
    """Give our tiling or the reason that there is none, be it a defect of ours."""
    try:
        request = _request(setup, call)
        times.append(time.perf_counter())
        tiling = _tile_or_rest(setup, request) if setup.fallback else _tile(setup, request)
        times.append(time.perf_counter())
    except _RefusedError as refused:
        return refused
    except Exception as error:
        _LOG.debug("%s could not be tiled", call.optype, exc_info=True)
        return _RefusedError("internal_error", f"{type(error).__name__}: {error}")
    return tiling


def _note_fallback(optype: str, refused: _RefusedError) -> None:
    _count("fell_back")
    subject = "every operator" if refused.code in _OF_EVERY_OPERATOR else optype
    if (refused.code, subject) not in _said and refused.messages:
        _said.add((refused.code, subject))
        reason = "; ".join(refused.messages)
        _LOG.warning("%s falls back to the toolkit (%s): %s", subject, refused.code, reason)


# Comparing with the toolkit


def _verified(setup: _Setup, call: _Call, ours: _Tiling) -> dict[str, Any]:
    try:
        theirs: dict[str, Any] = setup.original(*call)
    except Exception as error:
        _note_difference(ours, [f"the toolkit refuses it: {error!r}"])
        raise
    try:
        differences = [*_differences(ours, theirs)]
    except Exception as error:
        differences = [f"the toolkit's result cannot be read: {error!r}"]
    if differences:
        _note_difference(ours, differences)
    else:
        _count("verified")
    return theirs


def _differences(ours: _Tiling, theirs: dict[str, Any]) -> Iterator[str]:
    def differs(name: str, their_value: object, our_value: object) -> str:
        return f"{name} is {their_value} in the toolkit and {our_value} here"

    for name in _LAUNCH_TYPES:
        value = theirs.get(name, ours.run_info[name])
        if _plain(value) != ours.run_info[name]:
            yield differs(name, value, ours.run_info[name])
    our_data, their_data = ours.run_info["tiling_data"], theirs["tiling_data"]
    if len(their_data) != len(our_data):
        yield differs("the size of tiling_data", len(their_data), len(our_data))
    for name, offset, layout in ours.members:
        their_bytes, our_bytes = (d[offset : offset + layout.size] for d in (their_data, our_data))
        if their_bytes != our_bytes and len(their_bytes) == layout.size:
            yield differs(name, layout.unpack(their_bytes)[0], layout.unpack(our_bytes)[0])


def _note_difference(ours: _Tiling, differences: list[str]) -> None:
    _count("differed")
    _LOG.warning(
        "%s differs from the toolkit (release %s): %s. The request: %s",
        ours.request["optype"],
        _toolkit_release() or "unknown",
        "; ".join(differences),
        json.dumps(ours.request),
    )


# What the toolkit would tile for, and with which code


def _request(setup: _Setup, call: _Call) -> dict[str, Any]:
    """Give the body of POST /compat/do_op_tiling, unless CANN's own tiler might not be used."""
    package, chip = _target(setup.packages)
    context = _context(package)
    _check_release()
    _check_vendors(call.optype, context)
    if getattr(setup.original, "__globals__", {}).get("_RT_BANK_CACHE"):
        raise _RefusedError("not_covered", "the toolkit has been given a tuned tiling to use")
    operators: Any = (context.get_op_info() if hasattr(context, "get_op_info") else None) or []
    private = getattr(operators[0], "private_attrs", None) if len(operators) == 1 else None
    attrs = _plain(call.attrs) or []
    if isinstance(private, (list, tuple)):
        attrs += [_plain(attr) for attr in private if isinstance(attr, dict) and attr.get("name")]
    return {
        "platform": chip,
        "optype": call.optype,
        "inputs": _plain(call.inputs),
        "outputs": _plain(call.outputs),
        "attrs": attrs,
        "extra_params": _extra_params(package, context, operators),
        "cann_version": _RELEASE,
    }


def _optional(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except Exception:
        # A compiler that is installed but not in use may fail to load in any way.
        return None


def _target(packages: tuple[str, ...]) -> tuple[str | None, str]:
    """Give the package that holds the toolkit's state, and the chip that it compiles for."""
    for package in packages:
        info = _optional(f"{package}.common.platform.platform_info")
        try:
            chip = info and info.get_soc_spec("FULL_SOC_VERSION")
        except RuntimeError:
            continue
        if chip:
            # As a full name, Ascend910B is the first-generation chip and not the A2 family.
            return package, "Ascend910B-gen1" if chip == "Ascend910B" else chip
    chip = os.environ.get("ASCEND_TILING_PLATFORM")
    if not chip:
        message = "no toolkit names the chip; set ASCEND_TILING_PLATFORM, such as to Ascend910B1"
        raise _RefusedError("unknown_platform", message)
    return None, chip


def _context(package: str | None) -> Any:
    if package is None:
        return None
    name = f"{package}.common.context"
    module = _optional(f"{name}.op_context") or _optional(name)
    return module and module.get_context()


def _extra_params(package: str | None, context: Any, operators: Any) -> dict[str, Any]:
    params = {name: context and context.get_addition(name) for name in _CORE_LIMITS}
    # The toolkit takes the two only as a pair, and then lets the operator's own override them.
    if None in params.values():
        params = {}
    config = _optional(f"{package}.common.buildcfg") if package else None
    switch = config and config.get_current_build_config("enable_deterministic_mode")
    if switch:
        params["deterministic"] = switch
    params.update((getattr(operators[0], "extra_params", None) or {}) if operators else {})
    return {name: _plain(params[name]) for name in _EXTRA_PARAMS if name in params}


def _plain(value: Any) -> Any:
    """Copy as JSON data what the service reads; the caller's objects stay as they are."""
    if isinstance(value, dict):
        return {name: _plain(value[name]) for name in _SENT if name in value}
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, (list, tuple)):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    return value if value is None or isinstance(value, (str, int)) else str(value)


def _opp_path() -> Path:
    return Path(os.environ.get("ASCEND_OPP_PATH", _DEFAULT_OPP_PATH))


def _toolkit_release() -> str | None:
    try:
        text = (_opp_path() / "version.info").read_text("utf-8-sig", "replace")
    except OSError:
        return None
    found = re.search(r'^[ \t]*Version[ \t]*=[ \t"]*([^\s"]+)', text, re.MULTILINE | re.IGNORECASE)
    return found[1] if found else None


def _check_release() -> None:
    release = _toolkit_release()
    if release is not None and release not in _RELEASE_SPELLINGS:
        message = f"the toolkit is CANN {release}, and ascend-tiling has the tilings of {_RELEASE}"
        raise _RefusedError("other_release", message)


def _check_vendors(optype: str, context: Any) -> None:
    for vendor in _vendor_folders(context):
        implementation = vendor / "ai_core" / "tbe"
        if not any(implementation.glob("op_tiling/**/*.so")):
            continue
        owned = _vendor_operators(implementation / "config")
        if owned is None:
            message = f"the vendor package in {vendor} has tilers, and no readable list of them"
            raise _RefusedError("vendor_package", message)
        if optype in owned:
            raise _RefusedError("vendor_package", f"the vendor package in {vendor} has {optype}")


def _vendor_folders(context: Any) -> list[Path]:
    """Give each vendor package's folder of implementations."""
    paths = context and context.get_addition("custom_opp_path")
    if paths is None:
        paths = os.environ.get("ASCEND_CUSTOM_OPP_PATH", "")
    folders = [Path(path.strip(), "op_impl") for path in str(paths).split(":") if path.strip()]
    vendors = _opp_path() / "vendors"
    try:
        lines = (vendors / "config.ini").read_text("utf-8", "surrogateescape").splitlines()
    except (FileNotFoundError, NotADirectoryError):
        return [*folders, _opp_path() / "op_impl" / "custom"]
    names = (name.strip() for line in lines for name in line.partition("=")[2].split(","))
    return folders + [vendors / name / "op_impl" for name in names if name]


def _vendor_operators(config: Path) -> frozenset[str] | None:
    """Give the operators that a package lists for any chip, or None if that cannot be told."""
    try:
        files = [file for chip in config.iterdir() if chip.is_dir() for file in chip.iterdir()]
        lists = [_names_in(f, f.stat().st_mtime_ns) for f in files if f.suffix == ".json"]
    except (OSError, ValueError, AttributeError):
        return None
    return frozenset().union(*lists) if lists else None


@functools.lru_cache(maxsize=256)
def _names_in(file: Path, _modified: int) -> frozenset[str]:
    return frozenset(json.loads(file.read_bytes()).keys())


# Asking ascend-tiling


def _tile_or_rest(setup: _Setup, request: dict[str, Any]) -> _Tiling:
    """Leave a service that has failed alone for a while, so that calls cost next to nothing."""
    address = os.environ.get("ASCEND_TILING_URL", "")
    if time.monotonic() < _resting_until.get(address, -math.inf):
        # With no message, as the log has the reason.
        raise _RefusedError("unreachable")
    try:
        tiling = _tile(setup, request)
    except _RefusedError as refused:
        if refused.code in _OUTAGES:
            _resting_until[address] = time.monotonic() + _REST_SECONDS
        raise
    if _resting_until.pop(address, None) is not None:
        _said.difference_update((code, "every operator") for code in _OUTAGES)
        _LOG.info("ascend-tiling answers again")
    return tiling


def _tile(setup: _Setup, request: dict[str, Any]) -> _Tiling:
    body = {**request, "members": True} if setup.verify else request
    url = os.environ.get("ASCEND_TILING_URL")
    patience = _WITH_FALLBACK if setup.fallback else _WITHOUT_FALLBACK
    answer = _over_http(url, body, patience) if url else _in_process(body)
    try:
        run_info = {name: answer[name] for name in _LAUNCH_TYPES}
        if any(type(run_info[name]) is not kind for name, kind in _LAUNCH_TYPES.items()):
            raise TypeError
        run_info["tiling_data"] = bytes.fromhex(answer["tiling_data"])
        warnings = [f"{each['code']}: {each['message']}" for each in answer["warnings"]]
        written = answer["members"] if setup.verify else ()
        members = [(m["name"], m["offset"], struct.Struct(m["format"])) for m in written]
    except (LookupError, TypeError, ValueError, struct.error):
        raise _not_the_service() from None
    return _Tiling(request, run_info, warnings, members)


def _not_the_service() -> _RefusedError:
    return _RefusedError("unreachable", "what answers at ASCEND_TILING_URL is not ascend-tiling")


def _refused(code: str, errors: Any) -> _RefusedError:
    lines = (f"{e['pointer']}: {e['message']}" if e["pointer"] else e["message"] for e in errors)
    return _RefusedError(str(code), *map(str, lines))


def _in_process(body: dict[str, Any]) -> dict[str, Any]:
    try:
        from tiling_core import TilingError, toolkit
    except (ImportError, SyntaxError, TypeError):
        message = "tiling_core cannot be imported here; set ASCEND_TILING_URL to a running service"
        raise _RefusedError("unreachable", message) from None
    try:
        return toolkit.do_op_tiling(body)
    except TilingError as error:
        raise _refused(error.code, error.errors) from None


def _over_http(url: str, body: dict[str, Any], patience: _Patience) -> Any:
    if not url.startswith(("http://", "https://")):
        raise _RefusedError("unreachable", "ASCEND_TILING_URL must start with http:// or https://")
    base = url.rstrip("/")
    try:
        return _exchange(f"{base}/compat/do_op_tiling", body, patience)
    except _RefusedError as refused:
        lacks_field = any(text.startswith("/cann_version:") for text in refused.messages)
        if refused.code != "invalid_request" or not lacks_field:
            raise
    if "members" in body or not _suits_an_older_service(body):
        raise _RefusedError("not_covered", "the service is too old for this call; upgrade it")
    # An older service takes ABS for Abs, so the name is checked here.
    optype = body["optype"]
    known = _exchange(f"{base}/ops/{urllib.parse.quote(optype, safe='')}", None, patience)["name"]
    if known != optype:
        raise _RefusedError("unknown_op", f"{optype} is not {known}")
    older = {name: value for name, value in body.items() if name != "cann_version"}
    return _exchange(f"{base}/compat/do_op_tiling", older, patience)


def _suits_an_older_service(body: dict[str, Any]) -> bool:
    """Tell whether the call is free of what such a service passes over or converts wrongly."""
    slots = [*(body["inputs"] or ()), *(body["outputs"] or ())]
    for tensor in (slot for slot in slots if isinstance(slot, dict)):
        is_narrow = tensor.get("dtype") in ("float16", "bfloat16", "half")
        if (
            (is_narrow and "const_value" in tensor)
            or tensor.get("ori_shape") not in (None, tensor.get("shape"))
            or any(map(tensor.get, _VIEW_FIELDS))
        ):
            return False
    return not body["extra_params"]


def _exchange(url: str, body: dict[str, Any] | None, patience: _Patience) -> Any:
    """POST a body, or GET; give the answer's JSON, or raise its refusal."""
    data = None if body is None else json.dumps(body).encode()
    for delay in (*patience.delays, None):
        outcome = _within(patience.seconds, lambda: _send(url, data, patience.seconds))
        if delay is None or not (isinstance(outcome, str) or outcome[0] in _RETRIED_STATUSES):
            break
        time.sleep(delay)
    if isinstance(outcome, str):
        raise _RefusedError("unreachable", f"no tiling from ASCEND_TILING_URL: {outcome}")
    status, content = outcome
    try:
        answer = json.loads(content)
        if status == http.HTTPStatus.OK:
            return answer
        raise _refused(answer["code"], answer["errors"])
    except (LookupError, TypeError, ValueError):
        if status == http.HTTPStatus.OK:
            raise _not_the_service() from None
    raise _RefusedError("unreachable", f"no tiling from ASCEND_TILING_URL: status {status}")


def _within(seconds: float, send: Callable[[], tuple[int, bytes]]) -> tuple[int, bytes] | str:
    """Give what `send` gives, or what went wrong.

    It runs in a thread, as a socket's timeout bounds neither a name's lookup nor a slow trickle.
    """
    outcomes: queue.SimpleQueue[tuple[int, bytes] | str] = queue.SimpleQueue()

    def run() -> None:
        try:
            outcomes.put(send())
        except Exception as error:
            # The text of other errors can quote a header or a proxy, and so a secret.
            outcomes.put(str(error) if isinstance(error, OSError) else type(error).__name__)

    threading.Thread(target=run, daemon=True).start()
    try:
        return outcomes.get(timeout=seconds)
    except queue.Empty:
        return f"no answer within {seconds} seconds"


def _send(url: str, data: bytes | None, seconds: float) -> tuple[int, bytes]:
    request = urllib.request.Request(url, data, {"Content-Type": "application/json"})
    token = os.environ.get("ASCEND_TILING_TOKEN", "").strip()
    if token:
        request.add_unredirected_header("Authorization", f"Bearer {token}")
    is_local = is_this_machine(urllib.parse.urlsplit(url).hostname or "")
    proxies = () if is_local else tuple(urllib.request.getproxies().items())
    try:
        with _opener(proxies).open(request, timeout=seconds) as response:
            return response.status, response.read()
    except urllib.error.HTTPError as error:
        with error:
            return error.code, error.read()


def is_this_machine(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified


@functools.lru_cache(maxsize=2)
def _opener(proxies: tuple[tuple[str, str], ...]) -> urllib.request.OpenerDirector:
    return urllib.request.build_opener(urllib.request.ProxyHandler(dict(proxies)))
