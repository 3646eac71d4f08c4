"""Decides between attaching to the loaded program, pushing ours, and leaving a switch alone."""

from finsy.proto import p4r

from rdcommon.errors import UserError
from rdctl.pipeline.p4info import Pipeline, version_fault
from rdctl.pipeline.program import Program
from rdctl.targets.p4runtime import Connection


async def loaded_pipeline(connection: Connection, *, replace: bool = False) -> Pipeline | None:
    """The pipeline to attach to, or None if the endpoint's program is to be pushed.

    Changes nothing. Raises UserError if a push would wipe another program and `replace` is off.
    """
    program = connection.endpoint.program
    loaded = await connection.loaded()
    if program is None:
        if loaded is None:
            raise UserError(
                "no program was loaded over P4Runtime, so there is none to attach to; "
                "give 'pipeline:' in the config"
            )
        return Pipeline(loaded.p4info)
    if loaded is not None and await _is_same(connection, loaded, program):
        return program.pipeline
    if not replace and loaded is not None and (fault := version_fault(loaded.p4info)):
        raise UserError(
            f"its pipeline is {fault}stop any other controller, and load this release's with "
            "'rdctl run --replace-pipeline', which interrupts forwarding"
        )
    if not replace and (loaded is not None or await _runs_unseen_program(connection)):
        raise UserError(
            "it runs a different P4 program, which loading ours would wipe; "
            "allow that with 'rdctl run --replace-pipeline', or name that program in 'pipeline:'"
        )
    if fault := connection.endpoint.target.push_fault(connection.endpoint.address):
        raise UserError(fault)
    return None


async def _is_same(
    connection: Connection, loaded: p4r.ForwardingPipelineConfig, program: Program
) -> bool:
    if loaded.cookie.cookie == program.cookie:
        return True
    if loaded.p4info != program.p4info:
        return False
    # Another tool may have loaded the same files, with a cookie of its own or none.
    whole = await connection.loaded(whole=True)
    return whole is not None and whole.p4_device_config == program.device_config


async def _runs_unseen_program(connection: Connection) -> bool:
    driver = connection.endpoint.new_driver()
    try:
        return await driver.running_program() is not None
    finally:
        await driver.close()
