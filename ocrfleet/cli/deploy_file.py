"""Running a deploy.py as the pyinfra command would, on a run that is already planned."""

import ast
import logging
import sys
import traceback
from pathlib import Path

import pyinfra
from pyinfra.api.exceptions import OperationError, PyinfraError
from pyinfra.api.operations import run_ops
from pyinfra.api.state import StateStage
from pyinfra.context import ctx_config, ctx_host, ctx_inventory, ctx_state

from ocrfleet.errors import FleetError, InputError
from ocrfleet.plan.render import shipped
from ocrfleet.rollout.run import Run


def _parsed(file: Path) -> ast.Module:
    try:
        return ast.parse(file.read_bytes(), str(file))
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}.") from None
    except (SyntaxError, ValueError) as error:
        raise InputError(f"{file} is not valid Python: {error}. Correct it, or move it away.") from None


def own_file(site_file: Path) -> Path | None:
    """The deploy.py beside the site file, unless it differs from ours only in its comments."""
    file = site_file.with_name("deploy.py")
    if not file.exists():
        return None
    theirs, ours = (ast.dump(_parsed(each)) for each in (file, shipped("deploy.py")))
    return file if theirs != ours else None


def load(run: Run, own: Path | None) -> None:
    """Let each host declare its operations. None of them runs yet."""
    file, state = own or shipped("deploy.py"), run.state
    code = compile(_parsed(file), str(file), "exec", dont_inherit=True)
    # pyinfra's switch for matching the hosts' operations by their place in the file. Else it counts them, and a step
    # that only one host has would shift all of that host's later ones.
    pyinfra.is_cli = True
    state.current_deploy_filename = state.current_exec_filename = str(file)
    state.cwd = str(file.parent)
    state.set_stage(StateStage.Prepare)
    ctx_state.set(state)
    ctx_inventory.set(state.inventory)
    ctx_config.set(state.config)
    if own:
        sys.path.append(state.cwd)
        pyinfra.logger.addHandler(logging.StreamHandler())
        pyinfra.logger.setLevel(logging.INFO)
    for host in state.inventory.get_active_hosts():
        try:
            with ctx_config.use(state.config.copy()), ctx_host.use(host):
                exec(code, {"__file__": str(file)})
        except Exception as error:
            raise InputError(f"{_where(error, file)}: {type(error).__name__}: {error}") from None
        if role := run.order.missing(host.name):
            raise InputError(f"{file} must call {role}, on every host. `ocrfleet init` writes a whole one.")


def execute(run: Run) -> None:
    run.state.set_stage(StateStage.Execute)
    try:
        run_ops(run.state)
    except PyinfraError as error:
        # It also raises once every host has failed, and each of those has said why.
        if run.state.active_hosts or isinstance(error, OperationError):
            run.fail(FleetError(f"{run.state.current_deploy_filename}: {error}"))


def _where(error: Exception, file: Path) -> str:
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(file)]
    return f"{file}:{lines[-1]}" if lines else str(file)
