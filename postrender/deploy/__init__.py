"""Deploys: a plan is made without writing anything, and the executor then carries it out."""
