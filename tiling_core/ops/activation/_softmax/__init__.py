"""The tiler that SoftmaxV2 and LogSoftmaxV2 share."""
