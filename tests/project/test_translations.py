from translations import catalogue


def test_every_marked_text_has_its_portuguese():
    assert len(list(catalogue.marked())) > 100
    assert catalogue.missing() == []


def test_the_catalogue_that_ships_is_up_to_date():
    assert catalogue.entries(catalogue.COMPILED.read_bytes()) == catalogue.entries(catalogue.compiled())
