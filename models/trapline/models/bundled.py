"""The function that remakes each bundled model from the public data, imported when it is run."""

BUILDERS = {
    "sticky-detector": "trapline.models.detector.bundled:sticky_detector",
    "moth-detector": "trapline.models.detector.bundled:moth_detector",
    "duct-detector": "trapline.models.duct.detector:duct_detector",
    "sticky-matcher": "trapline.models.matcher.bundled:sticky_matcher",
    "insect-groups": "trapline.models.classifier.bundled.groups:insect_groups",
    "moth-species": "trapline.models.classifier.bundled.species:moth_species",
}
