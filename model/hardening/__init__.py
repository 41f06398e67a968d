"""Spending redundant units so that faults do the least harm."""
