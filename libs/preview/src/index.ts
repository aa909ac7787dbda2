export * from './preview-manifest.js';
