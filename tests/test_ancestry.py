import numpy as np
import pandas as pd
import pytest

import traitnet as tn
from traitnet.genetics.ancestry import principal_components, with_ancestry
from traitnet.io.datasets import write_dataset


def pooled(seed, people=300, snps=600, groups=2, fst=0.1):
    """Genotypes of populations that drifted apart (Balding and Nichols), and who is from which."""
    random = np.random.default_rng(seed)
    shared, spread = random.uniform(0.1, 0.9, snps), (1 - fst) / fst
    frequencies = random.beta(shared * spread, (1 - shared) * spread, (groups, snps))
    group = np.arange(people) % groups
    return random.binomial(2, frequencies[group].T).astype(float), group


def linked(random, dosages, copies, error=0.1):
    block = np.repeat(dosages, copies, axis=0)
    return np.where(random.random(block.shape) < error, random.permuted(block, axis=1), block)


def study(dosages, **traits):
    snps = {f"rs{i}": row for i, row in enumerate(dosages)}
    return tn.read(pd.DataFrame(snps | traits), genotypes="rs*")


def explained(components, values):
    design = np.column_stack([np.ones(len(values)), components.T])
    return 1 - np.var(values - design @ np.linalg.lstsq(design, values)[0]) / np.var(values)


@pytest.mark.parametrize(("groups", "people"), [(1, 300), (2, 300), (3, 300), (4, 900)])
def test_one_component_fewer_than_populations(groups, people):
    dosages, group = pooled(groups, people, groups=groups)
    dosages[np.random.default_rng(0).random(dosages.shape) < 0.03] = np.nan
    components = principal_components(dosages, None, 0)
    assert len(components) == groups - 1
    assert all(explained(components, group == one) > 0.95 for one in range(1, groups))


def test_components_are_the_singular_vectors_whatever_the_seed():
    dosages, _ = pooled(1, 700, groups=3, fst=0.03)
    standard = (dosages - dosages.mean(1, keepdims=True)) / dosages.std(1, keepdims=True).clip(1e-9)
    plain = np.linalg.svd(standard, full_matrices=False)[2][:2]
    found = principal_components(dosages, 2, 0)
    assert all(explained(found, vector) > 0.99 for vector in plain)
    np.testing.assert_allclose(found, principal_components(dosages, 2, 5), atol=0.01)


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("groups", [1, 2])
def test_linkage_and_rare_variants_are_not_ancestry(groups, shuffled):
    random = np.random.default_rng(3)
    dosages, group = pooled(3, 400, 300, groups)
    private = np.zeros((200, 400))
    private[:, :2] = 1
    blocks = linked(random, dosages[:1], 90), linked(random, dosages[1:], 5), private
    panel = np.vstack(blocks)
    components = principal_components(random.permutation(panel) if shuffled else panel, None, 0)
    assert len(components) == groups - 1
    assert groups == 1 or explained(components, group) > 0.9


def test_europeans_and_yoruba_are_told_apart(reference):
    folder = reference / "data/geuvadis-eqtl"
    data = with_ancestry(tn.read(folder / "Geuvadis.bed"), None, 0)
    european = np.isin(data.samples, (folder / "Geuvadis_CEU_gte.txt").read_text().split())
    assert [v.name for v in data.variables if v.ancestry] == ["PC1"]
    assert abs(np.corrcoef(data.columns[-1], european)[0, 1]) > 0.95


def test_what_is_left_alone_and_why(caplog):
    caplog.set_level("INFO", "traitnet")
    dosages, _ = pooled(0)
    for data, pcs, why in [
        (study(dosages), 0, "`pcs` is 0"),
        (study(dosages[:30]), None, "there are 30"),
        (tn.simulate("cross", chromosomes=20, markers=50).data, None, "designed cross"),
        (study(pooled(0, groups=1)[0]), None, "stands out from noise"),
    ]:
        assert with_ancestry(data, pcs, 0) is data
        assert why in caplog.text
    assert len(with_ancestry(study(dosages[:30]), 3, 0).variables) == 33
    with pytest.raises(tn.InputError, match="`pcs` is 40"):
        with_ancestry(study(dosages[:30]), 40, 0)


@pytest.mark.parametrize("codes", [("AA", "AB", "BB"), (1, 2, 3)])
def test_spelling_does_not_make_a_cross(codes):
    dosages, group = pooled(0)
    data = with_ancestry(study(np.array(codes)[dosages.astype(int)]), None, 0)
    assert explained(data.columns[-1][None], group) > 0.95


@pytest.mark.parametrize(("chromosomes", "samples"), [(1, 200), (4, 40)])
@pytest.mark.parametrize("design", ["f2", "backcross"])
def test_small_crosses_are_left_alone(design, chromosomes, samples):
    sizes = {"chromosomes": chromosomes, "markers": 120 // chromosomes, "samples": samples}
    data = tn.simulate("cross", design=design, **sizes).data
    assert with_ancestry(data, None, 0) is data


@pytest.mark.parametrize(("apart", "added"), [(100, 0), (500_000, 1)])
def test_one_region_is_a_candidate_locus(apart, added):
    names = [f"chr15_{48_000_000 + apart * i}" for i in range(600)]
    data = tn.read(pd.DataFrame(pooled(0)[0].T, columns=names), genotypes="chr*")
    assert len(with_ancestry(data, None, 0).variables) == 600 + added


@pytest.mark.parametrize(("noise", "found"), [(0.05, ["PC1"]), (5, ["PC1", "gPC1"])])
def test_given_components_are_used(noise, found):
    dosages, group = pooled(0)
    own = group + np.random.default_rng(1).normal(0, noise, len(group))
    data = with_ancestry(tn.read(study(dosages, PC1=own), covariates="PC1"), None, 0)
    assert [v.name for v in data.variables if v.ancestry] == found


def test_saved_components_are_not_computed_again(tmp_path):
    dosages, _ = pooled(0)
    adjusted = with_ancestry(study(dosages, PC1=np.linspace(0, 1, 300)), 2, 0)
    write_dataset(adjusted, tmp_path / "all.csv")
    data = tn.read(tmp_path / "all.csv")
    assert [v.name for v in data.variables if v.ancestry] == ["gPC1", "gPC2"]
    assert with_ancestry(data, None, 0) is data
    assert not any(v.ancestry for v in with_ancestry(data, 0, 0).variables)


def test_column_order_does_not_matter():
    data = study(pooled(2)[0])
    backwards = data.keep(reversed(range(len(data.variables))))
    assert (
        with_ancestry(data, 1, 0).columns[-1] == with_ancestry(backwards, 1, 0).columns[-1]
    ).all()
