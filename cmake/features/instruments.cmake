warpgauge_embed(instruments_ptx src/device/instruments.ptx)
