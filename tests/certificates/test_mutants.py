"""The mutation run is too slow for every commit, but its list must keep up with the code."""

from benchmarks import mutations


def test_every_mutant_applies_and_compiles():
    listed = mutations.mutants()
    assert len(listed) >= 40
    for mutant in listed:
        assert mutant.old != mutant.new
        compile(mutations.mutated_source(mutant), mutant.file, "exec")
