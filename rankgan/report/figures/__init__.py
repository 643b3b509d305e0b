"""The figures, as SVG and PDF."""
