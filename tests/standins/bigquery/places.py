"""Where tests/setup puts things."""

from pathlib import Path

STANDINS = Path(__file__).resolve().parents[1]
ENV = STANDINS.parents[1] / "target/test-env"
DATA = ENV / "data"
ENGINE_HOME = ENV / "home"
WASMTIME_CONFIG = ENV / "wasmtime.toml"
