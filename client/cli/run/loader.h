/* The layer needs an ICD loader that knows OPENCL_LAYERS, and the CUDA toolkit's does not. */
#pragma once

/* If a program would find such a one on its library path, has it find one that takes layers first, through
 * links that it makes in `folder`. A loader that a program brings with it stays. */
void loader_replace(const char *folder);

/* Says that the layer was never loaded, why that may be, and the way out. */
void loader_explain(void);
