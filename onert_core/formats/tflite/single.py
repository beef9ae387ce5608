from onert_core.util.file_content import file_content

__all__ = ["file_content"]
