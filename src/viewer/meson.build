viewer_dep = api_dep
