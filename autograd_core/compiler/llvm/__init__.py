"""Writing each kernel of a plan as LLVM vector code, and turning that into machine code."""
