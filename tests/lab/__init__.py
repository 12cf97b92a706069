"""Rigs for the tests: guests, containers and interpreters, built on demand and cached."""
