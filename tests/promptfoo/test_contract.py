from bothways.platforms.contract import AdapterContract, TrialContract


class TestPromptfoo(AdapterContract, TrialContract):
    pass
