"""What to say when an array does not fit."""


def out_of_memory(error: MemoryError) -> str:
    """NumPy's errors give the size and shape of the array that it could not make."""
    need = f" {error}, and several of that size are needed at once." if str(error) else ""
    return f"There is not enough memory.{need} Use fewer supernovae or grid points, or ask for more memory."
