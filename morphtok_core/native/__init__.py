"""What all kernels share. It imports nothing else of morphtok.

Kernels allocate nothing and check no bounds: the caller hands them buffers, and each module
states why its buffers are large enough. `NUMBA_BOUNDSCHECK=1` checks every access.
"""
