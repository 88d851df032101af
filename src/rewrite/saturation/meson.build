saturation_sources = []
