import tracekit
from tracekit.cli import messages
from tracekit.cli.destination import Destination, printing
from tracekit.errors import MachineError

# For people. The machine formats have every column.
_BRIEF = """
    "index", name, coalesce(pci_address, '-') AS "PCI address",
    coalesce(CASE integrated WHEN true THEN 'integrated' WHEN false THEN 'discrete' END, type, '-') AS kind,
    coalesce(driver, '-') AS driver, coalesce(runtimes, '-') AS runtimes,
    concat_ws(
        ', ', if(launches IS NULL, NULL, 'launches'), if(counters IS NULL, NULL, 'counters'),
        if(sensors IS NULL, NULL, 'sensors')
    ) AS records
"""


@printing
def devices(*, destination: Destination) -> None:
    """List this machine's GPUs and other devices, and what can be recorded on each.

    \b
    Example:
      tracekit devices && tracekit record --device 1 -- ./app
    """
    import duckdb

    with destination.open() as out:
        listed = tracekit.list_devices()
        if not len(listed):
            raise MachineError("this machine has no device that tracekit can record", "see why: tracekit doctor")
        rows = duckdb.from_arrow(listed)
        out.query(rows.project(_BRIEF) if out.format == "table" else rows)
    for note in listed["note"].drop_null().to_pylist():
        messages.say("note", note)
