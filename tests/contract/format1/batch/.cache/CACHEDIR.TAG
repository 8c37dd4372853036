Signature: 8a477f597d28d172789f06886806bc55
# The cache of paddle2trt batch. It can be deleted.
