class _UserVerilogCode:
    def __init__(
        self, code: str, names: dict[str, object], name: str, func: object, file: str, line: int
    ) -> None: ...
