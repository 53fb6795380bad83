"""The tutor's network and its weights."""

import numpy as np
import pytest
from scipy.special import erf, softmax

from keepsight.engine import KeepsightError
from support import turning

weights = pytest.importorskip("keepsight.engine.tutor.weights", exc_type=ModuleNotFoundError)


def reference(tokens, stored):
    """DINOv2's transformer in plain NumPy, with nothing rounded."""

    def linear(rows, name):
        return rows @ stored[f"{name}.weight"].T + stored[f"{name}.bias"]

    def normalised(rows, name):
        rows = (rows - rows.mean(axis=1, keepdims=True)) / np.sqrt(rows.var(axis=1, keepdims=True) + 1e-6)
        return rows * stored[f"{name}.weight"] + stored[f"{name}.bias"]

    for layer in (f"encoder.layer.{number}" for number in range(12)):
        rows = normalised(tokens, f"{layer}.norm1")
        query, key, value = (
            linear(rows, f"{layer}.attention.attention.{part}").reshape(-1, 6, 64).swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        attended = (softmax(query @ key.swapaxes(1, 2) / 8, axis=2) @ value).swapaxes(0, 1).reshape(-1, 384)
        tokens = tokens + linear(attended, f"{layer}.attention.output.dense") * stored[f"{layer}.layer_scale1.lambda1"]
        hidden = linear(normalised(tokens, f"{layer}.norm2"), f"{layer}.mlp.fc1")
        hidden = hidden * (1 + erf(hidden / 2**0.5)) / 2
        tokens = tokens + linear(hidden, f"{layer}.mlp.fc2") * stored[f"{layer}.layer_scale2.lambda1"]
    return normalised(tokens, "layernorm")


def test_the_rounded_network_agrees_with_the_reference(network):
    picture, stored = turning.can(0)[50:190, 110:222], weights.read_weights()
    pixels = (picture[..., ::-1] / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    projection = "embeddings.patch_embeddings.projection"
    embedded = np.einsum("rycxk,fkyx->rcf", pixels.reshape(10, 14, 8, 14, 3), stored[f"{projection}.weight"])
    embedded = embedded.reshape(80, -1) + stored[f"{projection}.bias"] + network._positions(10, 8)
    first = stored["embeddings.cls_token"][0] + stored["embeddings.position_embeddings"][0, :1]
    expected = reference(np.vstack([first, embedded]), stored)
    token, patches = network.describe(picture)
    cosines = (np.vstack([token, patches.reshape(80, -1)]) * expected).sum(axis=1) / np.linalg.norm(expected, axis=1)
    assert cosines[0] > 0.9 and cosines.mean() > 0.9


def test_with_no_network_one_line_says_what_to_do(monkeypatch):
    def offline(*arguments, **options):
        raise ConnectionError("no route")

    monkeypatch.delenv(weights.VARIABLE, raising=False)
    monkeypatch.setattr(weights, "try_to_load_from_cache", lambda *arguments, **options: None)
    monkeypatch.setattr(weights, "hf_hub_download", offline)
    with pytest.raises(KeepsightError, match=f"^cannot download .* fetch https://.* {weights.VARIABLE}$"):
        weights.read_weights()


def test_a_named_file_is_used_if_it_is_the_right_one(network, tmp_path, monkeypatch):
    copy = tmp_path / "weights"
    copy.symlink_to(weights.os.environ.get(weights.VARIABLE) or weights._cached())
    monkeypatch.setattr(weights, "_cached", None)
    monkeypatch.setenv(weights.VARIABLE, str(copy))
    assert "embeddings.cls_token" in weights.read_weights()
    copy.unlink()
    copy.write_bytes(b"<html>Not found</html>")
    with pytest.raises(KeepsightError, match="is not the tutor's weights"):
        weights.read_weights()
