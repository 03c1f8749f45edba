"""The two papers, by the short names that their formulas carry."""

CITATIONS = {
    "QFIM paper": (
        'Bikram Khanal and Pablo Rivas, "Data-Dependent Generalization Bounds for Parameterized '
        'Quantum Models Under Noise", The Journal of Supercomputing 81, 611 (2025), '
        "doi:10.1007/s11227-025-06966-9. Equations are numbered as in arXiv:2412.11451."
    ),
    "Pauli paper": (
        'Hiroshi Ohno, "Rademacher Complexity Bounds for Parameterized Quantum Circuits Generated '
        'by Pauli Strings", arXiv:2605.29546 (2026).'
    ),
}
