"""Makes images with a results file, and boots them in QEMU as sticks that keep what is written."""

import contextlib
import dataclasses

import emulated
import native
from barebench.emulators import qemu
from barebench.emulators.options import EmulatorOptions
from barebench.image import build_image
from barebench.process_line import ProcessLine
from barebench.stick import layout
from barebench.stick.reader import read_stick
from barebench.stream import Stream

RUN = "run locks lock=tas,mcs wait=pause threads=1 duration=2ms repeat=2"
REPEATS = 4


def make(path, *runs, then="poweroff", testing=False, results_mib=1, loader="grub", **options):
    script = "\n".join([f"plan then={then}", *(runs or [RUN]), "end"])
    kernel = (native.TESTING if testing else native.BUILD) / "boot/kernel"
    build_image(
        script, path, menu_s=0, kernel=kernel, results_mib=results_mib, loader=loader, **options
    )
    return path


@contextlib.contextmanager
def started(image, *extra, wiring=None, drive="", cpus=1, **options):
    """`wiring` lists devices to replace the controller and the stick, whose drive is `image`."""
    options = EmulatorOptions(cpus=cpus, keep_writes=True, extra_args=extra, **options)
    argv = [word.replace("id=image,", f"id=image,{drive}") for word in qemu.command(image, options)]
    if wiring:
        first = argv.index("qemu-xhci,id=image-usb") - 1
        argv[first : first + 4] = [word for device in wiring for word in ("-device", device)]
    with contextlib.closing(ProcessLine(argv, name="QEMU")) as line:
        yield emulated.Guest(line, timeout=400)


def boot(image, *extra, **options):
    """Runs until the machine goes off, and gives its serial records."""
    with started(image, *extra, **options) as guest:
        guest.until()
    assert "status 0" in (guest.ending or ""), (guest.ending, guest.records[-1:])
    return guest.records


def results_of(data):
    stream = Stream()
    stream.feed(data)
    stream.finish()
    return stream.results()


def saved(image):
    return results_of(b"".join(chunk.text for chunk in read_stick(image).chunks))


def rows(results):
    return [dataclasses.asdict(row) for row in results.rows]


def assert_complete(image, repeats=REPEATS):
    results = saved(image)
    assert not results.problems
    assert [row.status for row in results.rows] == ["ok"] * repeats
    assert len({row.id for row in results.rows}) == repeats


def file_offset(image):
    with image.open("rb") as disk:
        return layout.find_file(disk)


def volume(image):
    """The results partition, as mtools names it."""
    with image.open("rb") as disk:
        starts = [partition.offset for partition in layout.partitions(disk)]
    return f"{image}@@{max(start for start in starts if start < file_offset(image))}"


def patch(image, offset, data):
    with image.open("r+b") as disk:
        disk.seek(offset)
        disk.write(data)


def warnings(records):
    messages = [record["message"] for record in native.of_type(records, "warning")]
    return [message for message in messages if "stick" in message]
