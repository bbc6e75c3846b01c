"""Enrolling people, and naming their faces in photos and videos."""
