from onert_core.util.names import layer_path, name_tail, short_names

TOP = "transformers.models.bert.BertModel_inner/transformers.models.bert.BertEncoder_encoder"


def test_long_names_keep_the_part_that_tells_them_apart():
    names = [
        f"{TOP}/transformers.models.bert.BertLayer_0/torch.nn.modules.linear.Linear_query;1",
        f"{TOP}/transformers.models.bert.BertLayer_1/torch.nn.ReLU_act_fn;;{TOP}/other;2",
        "input_ids",
    ]
    assert list(short_names(names).values()) == ["0/query;1", "1/act_fn;2", "input_ids"]


def test_names_that_differ_still_differ():
    names = [f"model/relu;{'x' * 80}{letter}" for letter in "ab"] + ["relu"]
    assert len(set(short_names(names).values())) == 3


def test_a_layers_path_keeps_classes_and_drops_packages():
    assert layer_path(f"{TOP}/torch.nn.ReLU;other") == [
        "BertModel_inner",
        "BertEncoder_encoder",
        "ReLU",
    ]
    assert layer_path("/layers.0.self_attn/tf.nn.relu_1/Add") == [
        "layers.0.self_attn",
        "tf.nn.relu_1",
        "Add",
    ]


def test_a_message_marks_a_name_as_cut_and_escapes_it():
    assert name_tail("block3/conv", 6) == "…/conv"
    assert name_tail("a\nb") == "a\\nb"
