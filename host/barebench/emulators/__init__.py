"""Boots an image in an emulator. Each module has `start(image, workdir, options) -> Line`."""
