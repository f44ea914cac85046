"""An image and a sound through the Verilog, beside the baselines. Run it with `make demo`."""

import argparse
import sys
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from matplotlib.figure import Figure
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image, ImageOps

import snnrtl
from snnrtl.spec.pipeline import PipelineSpec
from snnrtl.tb.families.images import fashion_mnist

Array = NDArray[Any]

MOST_PIXELS_A_SIDE = 96
LEAST_PIXELS_A_SIDE = 4
MOST_SAMPLES = 16_000
BASELINE_WINDOWS = 200
KERNEL_TITLES = ("brighter right", "brighter left", "brighter below", "bright spot")
LOW_PASS = np.array([-3, -7, -9, 2, 30, 70, 108, 127, 127, 108, 70, 30, 2, -9, -7, -3])


def read_image(path: Path) -> Array:
    """Grey levels, as spike counts out of 255."""
    try:
        with Image.open(path) as opened:
            image = ImageOps.exif_transpose(opened)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise snnrtl.InputError(f"cannot read {path}: {error}. Give a PNG or JPEG image") from None
    if image.mode in ("I", "F"):
        raise snnrtl.InputError(f"{path} has 32-bit pixels; save it with 8 or 16 bits")
    if image.mode.startswith("I;16"):
        image = Image.fromarray(np.rint(np.asarray(image) / 257).astype(np.uint8))
    paper = Image.new("RGBA", image.size, "white")
    grey = Image.alpha_composite(paper, image.convert("RGBA")).convert("L")
    grey.thumbnail((MOST_PIXELS_A_SIDE, MOST_PIXELS_A_SIDE))
    if min(grey.size) < LEAST_PIXELS_A_SIDE:
        raise snnrtl.InputError(
            f"{path} gives {grey.width}x{grey.height} pixels; allowed: at least "
            f"{LEAST_PIXELS_A_SIDE} a side, once scaled to fit {MOST_PIXELS_A_SIDE}"
        )
    if grey.size != image.size:
        print(f"Scaled {path} from {image.width}x{image.height} to {grey.width}x{grey.height}")
    return np.asarray(grey)


def read_sound(path: Path) -> tuple[Array, int]:
    """Mono, as signed 8-bit counts with the peak at full scale; and the sample rate."""
    try:
        with path.open("rb") as file, soundfile.SoundFile(file) as sound:
            samples = sound.read(MOST_SAMPLES, always_2d=True).mean(axis=1)
    except soundfile.LibsndfileError as error:
        raise snnrtl.InputError(f"cannot read {path}: {error.error_string} Give a WAV") from None
    if len(samples) <= len(LOW_PASS) or not np.isfinite(samples).all():
        raise snnrtl.InputError(f"{path} needs more than {len(LOW_PASS)} samples, all finite")
    if sound.frames > len(samples):
        print(f"Took the first {len(samples):,} of the {sound.frames:,} samples of {path}")
    return np.rint(samples * 127 / (np.abs(samples).max() or 1)).astype(int), sound.samplerate


def compare(what: str, ours: float | None, baseline: float | None, name: str) -> None:
    assert ours is not None and baseline is not None
    ratio = f"{baseline / ours:.3f} times fewer" if ours else ""
    print(f"  {what:18}{ours:10,.0f}{baseline:12,.0f}  {name:24}{ratio}")


def rate_coded_cycles(windows: Array, weights: Array, answers: Array) -> float | None:
    """The cycles a result when the same counts arrive as trains of 255."""
    arrays = {"counts": windows[:BASELINE_WINDOWS], "weights": weights}
    baseline = snnrtl.run("rate_integrator", arrays, inputs=len(weights))
    if not np.array_equal(baseline.outputs["potential"], answers[:BASELINE_WINDOWS]):
        raise snnrtl.CheckError("the rate-coded baseline gave other results")
    return baseline.cycles_per_result


def run_image(image: Array) -> tuple[Array, Array]:
    spec = PipelineSpec(height=image.shape[0], width=image.shape[1])
    run = snnrtl.run("pipeline", {"images": image[None]}, height=spec.height, width=spec.width)
    [features], [spikes] = run.outputs["features"], run.outputs["spikes"]
    packets, events = run.outputs["packets"], run.outputs["events"]
    print(
        f"\nImage, {spec.width}x{spec.height}: {run.cycles:,} cycles through the pipeline, "
        f"{spikes.sum():,} spikes, {len(events):,} axon events"
    )
    print(f"  {'':18}{'snnrtl':>10}{'baseline':>12}")

    windows = sliding_window_view(image, spec.kernel).reshape(-1, spec.raster.taps)
    kernel = np.array(spec.kernels[0])
    compressed = snnrtl.run(
        "integrator", {"counts": windows, "weights": kernel}, inputs=len(kernel)
    )
    baseline = rate_coded_cycles(windows, kernel, features[0].ravel())
    compare("cycles a window", compressed.cycles_per_result, baseline, "rate-coded")

    unicast = snnrtl.run("aggregator", {"targets": events}, targets_per_packet=1, format="compact")
    singles = len(unicast.outputs["packets"])
    compare("packets", len(packets), singles, "one packet per target")
    bits = sum(map(spec.packet_bits, (packets[:, 2:] >= 0).sum(axis=1).tolist()))
    unicast_bits = singles * (spec.base_bits + spec.axon_bits)
    compare("packet bits", bits, unicast_bits, "one packet per target")
    return features, spikes


def run_sound(samples: Array) -> Array:
    windows = sliding_window_view(samples, len(LOW_PASS))
    run = snnrtl.run("integrator", {"counts": windows, "weights": LOW_PASS}, signed=True)
    filtered = run.outputs["potential"]
    print(f"\nSound, {len(samples):,} samples: {run.cycles:,} cycles through the signed integrator")
    # A train cannot hold a negative count, so the baseline's are raised by 128.
    baseline = rate_coded_cycles(windows + 128, LOW_PASS, filtered + 128 * LOW_PASS.sum())
    compare("cycles a sample", run.cycles_per_result, baseline, "rate-coded")
    return filtered


def draw(
    image: Array, features: Array, spikes: Array, samples: Array, filtered: Array, rate: int
) -> Figure:
    figure = Figure(figsize=(12, 7.5), layout="constrained")
    grid = figure.add_gridspec(3, 6)

    def show(place: Any, picture: Array, title: str, **style: Any) -> None:
        axes = figure.add_subplot(place)
        axes.imshow(picture, interpolation="nearest", **style)
        axes.set(title=title, xticks=[], yticks=[])

    show(grid[:2, :2], image, "input: spike counts", cmap="gray", vmin=0, vmax=255)
    reach = np.abs(features).max() or 1
    for n, title in enumerate(KERNEL_TITLES):
        show(grid[0, 2 + n], features[n], title, cmap="RdBu_r", vmin=-reach, vmax=reach)
        show(grid[1, 2 + n], spikes[n], f"{spikes[n].sum()} spikes", cmap="Greys", vmin=0, vmax=1)

    axes, time = figure.add_subplot(grid[2, :]), np.arange(len(samples)) * 1000 / rate
    axes.plot(time, samples, color="0.75", linewidth=0.5, label="input: signed counts")
    gain = LOW_PASS.sum()
    axes.plot(time[-len(filtered) :], filtered / gain, linewidth=0.7, label=f"potential / {gain}")
    axes.set(title="the signed integrator as a low-pass filter", xlabel="ms", xlim=(0, time[-1]))
    axes.legend(loc="upper right")
    figure.suptitle("What the Verilog gave, under Icarus")
    return figure


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--image", type=Path, help="by default, a Fashion-MNIST ankle boot")
    parser.add_argument("--wav", type=Path, default=Path(__file__).with_name("sweep.wav"))
    parser.add_argument("--output", type=Path, default=Path("build/demo.png"))
    arguments = parser.parse_args()
    try:
        image = read_image(arguments.image) if arguments.image else fashion_mnist()["ankle_boot"]
        samples, rate = read_sound(arguments.wav)
        features, spikes = run_image(image)
        figure = draw(image, features, spikes, samples, run_sound(samples), rate)
        arguments.output.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(arguments.output, dpi=90)
    except (snnrtl.SnnrtlError, OSError) as error:
        print(f"demo: {error}", file=sys.stderr)
        return error.status if isinstance(error, snnrtl.SnnrtlError) else 2
    print(f"\nEvery result matched its golden model. Picture: {arguments.output}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
