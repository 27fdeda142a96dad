"""The object detectors of Hugging Face transformers (Apache-2.0), from the extra of that name."""
