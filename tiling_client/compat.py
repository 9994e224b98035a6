"""A stand-in for the CANN toolkit's `do_op_tiling`, answered by ascend-tiling.

This file needs only the standard library and Python 3.8, so it can be copied to a toolkit host:

    import compat
    compat.install(fallback=True)

With ASCEND_TILING_URL set (and ASCEND_TILING_TOKEN, if the service has tokens) it calls the
service; otherwise it tiles in process, which needs `tiling_core`. The chip and any core limits are
the toolkit's current ones, or ASCEND_TILING_PLATFORM where there is no toolkit.
"""

from __future__ import annotations

import http.client
import importlib
import json
import logging
import math
import os
import time
import urllib.error
import urllib.request
from collections.abc import Callable
from typing import Any

__all__ = ["do_op_tiling", "install"]

_LOG = logging.getLogger("ascend_tiling")

# The toolkit has two compilers. Each module that calls do_op_tiling, with the package of its state.
_CALLERS = {
    "asc_op_compile_base.asc_op_compiler.get_op_tiling": "asc_op_compile_base",
    "asc_op_compile_base.adapter.get_op_tiling": "tbe",
    "tbe.tikcpp.get_op_tiling": "tbe",
}
_PACKAGES = ("asc_op_compile_base", "tbe")
_CORE_LIMITS = ("_op_aicore_num", "_op_vectorcore_num")
_SENT = (
    "shape", "dtype", "format", "const_value", "const_value_null_desc", "is_null_output",
    "name", "value", "value_null_desc",
)  # fmt: skip
_FALLBACK_CODES = ("unknown_op", "not_covered")
_DELAYS = (0.1, 0.3, 1.0, 3.0)
_TIMEOUT_SECONDS = 60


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
    return _call(
        _PACKAGES, None, optype, compile_info, inputs, outputs, compile_info_hash, timer, attrs
    )


def install(fallback: bool = True) -> list[str]:
    """Make the toolkit's compilers call this module; give the names of the modules changed.

    With `fallback`, what ascend-tiling does not know or cover goes to the toolkit's own function.
    """
    changed = []
    for name, package in _CALLERS.items():
        module = _optional(name)
        if hasattr(module, "do_op_tiling"):
            current = module.do_op_tiling
            original = getattr(current, "_ascend_tiling_original", current)
            module.do_op_tiling = _stand_in(package, original, fallback)
            changed.append(name)
    if not changed:
        raise RuntimeError("the CANN toolkit cannot be imported; source its set_env.sh first")
    return changed


def _stand_in(package: str, original: Callable[..., Any], fallback: bool) -> Callable[..., Any]:
    def stand_in(*args: Any, **kwargs: Any) -> Any:
        return _call((package, *_PACKAGES), original if fallback else None, *args, **kwargs)

    vars(stand_in)["_ascend_tiling_original"] = original
    return stand_in


def _call(
    packages: tuple[str, ...],
    original: Callable[..., dict[str, Any]] | None,
    optype: str,
    compile_info: Any,
    inputs: Any,
    outputs: Any,
    compile_info_hash: str | None = None,
    timer: list[int] | None = None,
    attrs: Any = None,
) -> dict[str, Any]:
    times, failure = [time.perf_counter()], None
    try:
        platform, limits = _target(packages)
        body = {"platform": platform, "optype": optype, "extra_params": limits}
        body.update(inputs=_plain(inputs), outputs=_plain(outputs), attrs=_plain(attrs or None))
        times.append(time.perf_counter())
        url = os.environ.get("ASCEND_TILING_URL")
        run_info = _over_http(url, body) if url else _in_process(body)
        times.append(time.perf_counter())
        run_info["tiling_data"] = bytes.fromhex(run_info["tiling_data"])
        for warning in run_info.pop("warnings"):
            _LOG.warning("%s: %s: %s", optype, warning["code"], warning["message"])
    except _RefusedError as refused:
        failure = refused
    if failure and original and failure.code in _FALLBACK_CODES:
        _LOG.info("%s: %s, so the toolkit tiles it", optype, failure.code)
        return original(optype, compile_info, inputs, outputs, compile_info_hash, timer, attrs)
    if isinstance(timer, list):
        times += [time.perf_counter()] * (4 - len(times))
        timer.extend(round(1e6 * (times[n + 1] - times[n])) for n in range(3))
    if failure:
        causes = [*failure.messages, f"ascend-tiling cannot tile {optype}: {failure.code}"]
        fields = {"type": 1, "errCode": "E90003", "code": failure.code}
        raise RuntimeError(tuple({**fields, "detailed_cause": cause} for cause in causes))
    return run_info


def _optional(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except (ImportError, OSError):
        return None


def _target(packages: tuple[str, ...]) -> tuple[str, dict[str, Any]]:
    """Give the chip that is being compiled for, and its core limits."""
    for package in packages:
        info = _optional(f"{package}.common.platform.platform_info")
        try:
            chip = info and info.get_soc_spec("FULL_SOC_VERSION")
        except RuntimeError:
            continue
        if chip:
            # As a full name, Ascend910B is the first-generation chip and not the A2 family.
            return "Ascend910B-gen1" if chip == "Ascend910B" else chip, _core_limits(package)
    chip = os.environ.get("ASCEND_TILING_PLATFORM")
    if not chip:
        message = "no toolkit names the chip; set ASCEND_TILING_PLATFORM, such as to Ascend910B1"
        raise _RefusedError("unknown_platform", message)
    return chip, {}


def _core_limits(package: str) -> dict[str, Any]:
    module = _optional(f"{package}.common.context.op_context") or _optional(
        f"{package}.common.context"
    )
    context = module and module.get_context()
    if not context:
        return {}
    limits = {name: context.get_addition(name) for name in _CORE_LIMITS}
    # The toolkit takes the two only as a pair, and then lets the operator's own override them.
    if None in limits.values():
        limits = {}
    infos = context.get_op_info() if hasattr(context, "get_op_info") else None
    own = getattr(infos[0], "extra_params", None) if infos else None
    return {**limits, **{name: own[name] for name in _CORE_LIMITS if own and name in own}}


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


def _refused(code: str, errors: Any) -> _RefusedError:
    return _RefusedError(code, *(f"{error['pointer']}: {error['message']}" for error in errors))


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


def _over_http(url: str, body: dict[str, Any]) -> dict[str, Any]:
    if not url.startswith(("http://", "https://")):
        raise _RefusedError("unreachable", "ASCEND_TILING_URL must start with http:// or https://")
    request = urllib.request.Request(
        f"{url.rstrip('/')}/compat/do_op_tiling", json.dumps(body).encode()
    )
    request.add_header("Content-Type", "application/json")
    token = os.environ.get("ASCEND_TILING_TOKEN", "").strip()
    if token:
        request.add_unredirected_header("Authorization", f"Bearer {token}")
    for delay in (0, *_DELAYS):
        time.sleep(delay)
        try:
            with urllib.request.urlopen(request, timeout=_TIMEOUT_SECONDS) as response:
                return _run_info(response.read())
        except urllib.error.HTTPError as error:
            with error:
                cause = f"status {error.code}"
                if error.headers.get_content_type() == "application/problem+json":
                    problem = json.load(error)
                    raise _refused(problem["code"], problem["errors"]) from None
            if error.code not in (502, 503, 504):
                break
        except (OSError, ValueError, http.client.HTTPException) as error:
            # The text of a ValueError can quote a header, and so the token.
            cause = type(error).__name__ if isinstance(error, ValueError) else str(error)
    raise _RefusedError("unreachable", f"no tiling from ASCEND_TILING_URL: {cause}")


def _run_info(answer: bytes) -> dict[str, Any]:
    try:
        run_info: dict[str, Any] = json.loads(answer)
        if {"tiling_data", "warnings"} <= run_info.keys():
            return run_info
    except (ValueError, AttributeError):
        pass
    raise _RefusedError("unreachable", "what answers at ASCEND_TILING_URL is not ascend-tiling")
