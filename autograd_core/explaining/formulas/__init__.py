"""Expressions and their derivatives as text and LaTeX, written by the ops' own rules."""
