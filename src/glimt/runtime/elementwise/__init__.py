"""Operations on each value of an array alone: comparisons, logic and conversions."""
