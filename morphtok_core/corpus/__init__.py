"""Finding corpus files, cutting them into splits and reading their documents."""
