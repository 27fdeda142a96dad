"""The adapter protocols, and a subpackage per framework, imported only when used."""
