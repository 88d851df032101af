rule_file_sources = []
