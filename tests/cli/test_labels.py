import pytest

import onert_core as oc
from onert_core.cli.labels import find_labels
from support import fed

PETS = ["cat, tabby", "s\u00e9pt", "dog"]


@pytest.fixture
def read(tmp_path):
    def read(text, classes=3, encoding="utf-8"):
        (path := tmp_path / "labels.txt").write_bytes(text.encode(encoding))
        (labels,) = find_labels(path, path, [fed("float32", (1, classes))])
        return [labels.get(index) for index in range(classes)]

    return read


@pytest.mark.parametrize(
    "text",
    [
        "{}\n{}\n{}",
        "{}\r\n{}\r\n{}\r\n\r\n",
        "{}\r\r\n{}\r\r\n{}\r\r\n",
        '"{}",,\n{},,\n{},,\n,,\n',
        "0 {}\n1 {}\n2 {}",
        "1 {}\n2 {}\n3 {}",
        "0.0,{}\n1.0,{}\n2.0,{}",
        "1. {}\n2. {}\n3. {}",
        "3\t{2}\n1\t{0}\n\n2\t{1}",
        'id,name\n0,"{}"\n1,{}\n2,{}',
        'Pets;\nid;name\n"1";"{}"\n"2";"{}"\n"3";"{}"',
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_labels_are_the_same_however_they_were_saved(read, text, encoding):
    assert read(text.format(*PETS), encoding=encoding) == PETS


@pytest.mark.parametrize(
    "names",
    [
        ["00 years", "10 years", "20 years"],
        ["1 star", "2 stars", "3 stars"],
        ["20 km/h", "30 km/h", "stop"],
        ["1 euro", "2 euro", "2 cents"],
        ["7", "8", "9"],
        ["a", ",", ";"],
    ],
)
def test_a_number_that_is_part_of_a_label_stays(read, names):
    assert read("\n".join(names)) == names


def test_numbers_may_leave_classes_out(read):
    assert read("0 cat\n3 dog", 4) == ["cat", None, None, "dog"]
    assert read("1 cat\n2 dog", 3) == [None, "cat", "dog"]


def test_text_that_is_not_utf_8_is_refused_with_its_line(read):
    with pytest.raises(oc.InputError, match="line 2: this is not UTF-8"):
        read("\n".join(PETS), encoding="cp1252")


def test_a_list_of_another_length_is_refused(read):
    with pytest.raises(oc.InputError, match="has 2 labels"):
        read("cat\ndog")
