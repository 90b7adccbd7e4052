from bothways.platforms.contract import AdapterContract


class TestPromptfoo(AdapterContract):
    pass
