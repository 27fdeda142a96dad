"""One reader for each label format. Each gives `Annotation`s, and leaves judging the boxes to others."""
