"""OpenQASM 3 files as circuits."""
