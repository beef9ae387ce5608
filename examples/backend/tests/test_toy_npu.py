from onert_core.testing import conformance_suite

test_conforms = conformance_suite("toy_npu", graphs=20)
