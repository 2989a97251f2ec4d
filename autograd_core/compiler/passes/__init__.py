"""From a program of ops to a plan: what each kernel computes, and where each array is stored."""
