"""Circuits as models: lowering to rotations, angles, observables and noise placement."""
