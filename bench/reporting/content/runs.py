"""What each row cost, how to repeat it, and why the failed ones failed."""

from bench.leaderboard.rows import distinct, grouped
from bench.leaderboard.wording import cause
from bench.records.commands import repeating_command
from bench.records.schema import Hardware, Record
from bench.reporting.board_view import BoardView, RowView, machine
from bench.reporting.content.cells import MODEL, named
from bench.reporting.tables import TENTHS, WHOLE, Block, Cell, Column, Line, Note, Scale, Table

VARIANT = Column("variant", "Trained on")
COMMAND = Column("command", "Command", code=True)
LATENCY = "Latency (ms)"
COLUMNS = (
    MODEL,
    VARIANT,
    Column("parameters", "Parameters (M)", Scale(2, 1e-6)),
    Column("gflops", "GFLOPs", TENTHS),
    Column("peak_memory_mb", "Peak memory (MB)", WHOLE),
    Column("train_seconds", "Training (s)", WHOLE),
    Column("latency_ms", "p50", TENTHS, group=LATENCY),
    Column("latency_p95_ms", "p95", TENTHS, group=LATENCY),
    Column("latency_p99_ms", "p99", TENTHS, group=LATENCY),
    Column("images_per_second", "Images/s", TENTHS),
    Column("runtime", "Runtime"),
    COMMAND,
)


def costs(entry: RowView, hardware: Hardware | None) -> dict[str, float | None]:
    """Means over the seeds that ran on one machine."""
    row, latency = entry.row, entry.row.latency(hardware)

    def training(record: Record) -> float | None:
        return record.train_seconds if record.training_hardware == record.hardware else None

    return {
        "latency_ms": latency,
        "images_per_second": 1000 / latency if latency else None,
        "latency_p95_ms": row.latency(hardware, "p95"),
        "latency_p99_ms": row.latency(hardware, "p99"),
        "train_seconds": row.mean(training, hardware),
        "peak_memory_mb": row.mean(lambda record: record.peak_memory_mb, hardware),
        "gflops": row.mean(lambda record: record.gflops),
        "parameters": entry.record.about.parameters,
    }


def command(entry: RowView) -> str | None:
    """One line that repeats every seed of the row. None for imported reference rows, whose files we lack."""
    if entry.record.imported and entry.row.reference:
        return None
    if entry.record.imported:
        return "; ".join(repeating_command(run.record) for run in entry.row.runs)
    return repeating_command(entry.record, entry.row.seeds)


def runs_table(view: BoardView) -> Table:
    timed = [(entry, one) for entry in view.entries for one in entry.row.machines or (entry.hardware,)]
    blocks = [
        Block([_line(*pair) for pair in pairs], f"On {name}" if name else "", scope={"hardware": name})
        for pairs in grouped(timed, lambda pair: pair[1])
        for name in [machine(pairs[0][1])]
    ]
    commits = sorted({run.record.commit or "" for entry in view.entries for run in entry.row.runs} - {""})
    made = f"Made at commit {', '.join(commit[:10] for commit in commits)}." if commits else ""
    notes = [Note.of("Source.", "Means over a row's seeds.", f"Protocol {view.record.protocol.hash}.", made)]
    return Table("runs", f"{view.title}: cost and command", COLUMNS, blocks, view.scope, notes, folded=True)


def failures_table(view: BoardView) -> Table:
    lines = [
        {
            MODEL.key: named(entry),
            VARIANT.key: Cell(text=run.record.variant),
            "seed": Cell(run.record.seed),
            "status": Cell(text="failed", tone="bad"),
            "cause": Cell(text=cause(run.record)),
        }
        for entry in view.failed
        for run in entry.row.runs
    ]
    columns = (
        MODEL,
        VARIANT,
        Column("seed", "Seed", WHOLE),
        Column("status", "Status"),
        Column("cause", "Cause"),
    )
    return Table("failures", f"{view.title}: failed runs", columns, [Block(lines)], view.scope)


def _line(entry: RowView, hardware: Hardware | None) -> Line:
    return {key: Cell(value) for key, value in costs(entry, hardware).items()} | {
        MODEL.key: named(entry),
        VARIANT.key: Cell(text=entry.record.variant),
        "runtime": Cell(text=distinct(entry.row.runtimes(hardware))),
        COMMAND.key: Cell(text=line) if (line := command(entry)) else Cell(tags=("predictions not shipped",)),
    }
