"""Training photos for a new region: from its checklist, through GBIF, to class folders."""
