"""Interventions on the forward pass: ablations, neuron scaling, activation patching and ROME edits."""
