"""Operations on lattices."""
