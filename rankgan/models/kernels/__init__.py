"""Operations written out for speed."""
