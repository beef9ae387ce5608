collect_ignore = ["format_1"]  # its repros' tests need the backend `npu`, and are meant to fail
