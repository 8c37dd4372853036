from . import elementwise_cases, layer_cases, legacy_cases, tensor_cases

CASES = elementwise_cases.CASES | tensor_cases.CASES | layer_cases.CASES | legacy_cases.CASES
